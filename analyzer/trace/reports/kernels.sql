-- GPU time of each kernel
SELECT
  name,
  count(*) AS launches,
  sum(duration_ns) AS total_ns,
  round(100 * total(duration_ns) / sum(total(duration_ns)) OVER (), 1) AS percent,  -- of all kernel time
  CAST(avg(duration_ns) AS INT) AS mean_ns,
  min(duration_ns) AS min_ns,
  max(duration_ns) AS max_ns
FROM kernels
WHERE in_range(process, launch_ns)
GROUP BY name
ORDER BY total_ns DESC, launches DESC, name;
