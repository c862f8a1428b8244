-- Host time in each NVTX range
SELECT
  name, domain,
  count(*) AS count,
  sum(duration_ns) AS total_ns,
  CAST(avg(duration_ns) AS INT) AS mean_ns,
  min(duration_ns) AS min_ns,
  max(duration_ns) AS max_ns
FROM ranges
WHERE in_range(process, start_ns)
GROUP BY name, domain
ORDER BY total_ns DESC, name;
