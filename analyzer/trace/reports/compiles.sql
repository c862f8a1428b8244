-- Run-time compiles and links, by program and source line
SELECT
  name, compiler, version, file, line, function,
  count(*) AS compiles,
  count(DISTINCT source_hash) AS sources,  -- fewer than compiles where work was repeated
  sum(result != 0) AS failed,
  sum(duration_ns) AS total_ns,
  max(duration_ns) AS max_ns
FROM compiles
WHERE in_range(process, start_ns)
GROUP BY name, compiler, version, file, line, function
ORDER BY total_ns DESC, name;
