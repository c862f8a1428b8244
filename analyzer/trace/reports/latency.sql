-- Time from each kernel's launch to its start on the GPU
SELECT
  name,
  count(*) AS launches,
  CAST(avg(launch_duration_ns) AS INT) AS call_ns,  -- the mean time inside the launch call
  min(start_ns - launch_ns) AS min_ns,              -- from entering that call; a deep queue makes it long
  CAST(avg(start_ns - launch_ns) AS INT) AS mean_ns,
  max(start_ns - launch_ns) AS max_ns
FROM kernels
WHERE start_ns IS NOT NULL AND NOT in_graph AND in_range(process, launch_ns)
GROUP BY name
ORDER BY total(start_ns - launch_ns) DESC, name;
