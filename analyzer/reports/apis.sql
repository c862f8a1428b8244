-- Host time in each CUDA call
SELECT
  name,
  count(*) AS calls,
  sum(duration_ns) AS total_ns,
  CAST(avg(duration_ns) AS INT) AS mean_ns,
  max(duration_ns) AS max_ns,
  sum(result != 0 AND NOT (result = 600 AND kind GLOB '*-query')) AS failed  -- "not ready" is no failure
FROM calls
WHERE in_range(process, start_ns)
GROUP BY name
ORDER BY total_ns DESC, name;
