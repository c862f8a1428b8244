-- The steps of each of the program's main loops
SELECT
  process, loop, file, line, function,
  count(*) AS steps,
  sum(duration_ns) AS total_ns,
  CAST(avg(duration_ns) AS INT) AS mean_ns,
  min(duration_ns) AS min_ns,
  max(duration_ns) AS max_ns,
  CAST(avg(gpu_busy_ns) AS INT) AS mean_gpu_ns,  -- the part of a step in which a GPU works
  CAST(round(avg(launches)) AS INT) AS mean_launches
FROM steps
WHERE in_range(process, start_ns)
GROUP BY process, loop
ORDER BY total_ns DESC, process, loop;
