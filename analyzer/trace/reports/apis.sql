-- Host time in each CUDA call
SELECT
  name,
  count(*) AS calls,
  sum(duration_ns) AS total_ns,
  CAST(avg(duration_ns) AS INT) AS mean_ns,
  max(duration_ns) AS max_ns,
  -- "Not ready" is no failure, nor is the driver's "shutting down" at exit.
  sum(result != 0 AND NOT (result = 600 AND kind GLOB '*-query')
      AND NOT (result = 4 AND driver_name GLOB 'cu*')) AS failed
FROM calls
WHERE in_range(process, start_ns)
GROUP BY name
ORDER BY total_ns DESC, name;
