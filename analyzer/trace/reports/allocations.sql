-- Allocations by source line and size
SELECT
  file, line, function, kind, bytes,
  count(*) AS allocations,
  sum(duration_ns) AS allocate_ns,
  sum(free_duration_ns) AS free_ns,
  sum(freed_ns IS NULL) AS never_freed,
  coalesce(sum(CASE WHEN freed_ns IS NULL THEN bytes END), 0) AS never_freed_bytes
FROM allocations
WHERE in_range(process, start_ns)
GROUP BY file, line, function, kind, bytes
ORDER BY total(duration_ns) + total(free_duration_ns) DESC, file, line, bytes;
