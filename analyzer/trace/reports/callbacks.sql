-- Stream callbacks and host functions, by the line that enqueued them
SELECT
  name, file, line, function,
  count(*) AS runs,
  sum(duration_ns) AS total_ns,
  max(duration_ns) AS max_ns,
  sum(cpu_ns) AS cpu_ns,  -- the part of the total spent computing
  sum(gil_ns) AS gil_ns   -- the part spent waiting for Python's GIL
FROM callbacks
WHERE in_range(process, start_ns)
GROUP BY name, file, line, function
ORDER BY total_ns DESC, file, line;
