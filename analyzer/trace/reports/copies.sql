-- Copies by direction and kind of memory
SELECT
  kind, source_memory, destination_memory,
  count(*) AS copies,
  sum(bytes) AS total_bytes,
  sum(duration_ns) AS gpu_ns,
  sum(launch_duration_ns) AS host_ns,  -- spent inside the calls
  round(total(CASE WHEN duration_ns > 0 THEN bytes END) / sum(duration_ns), 1) AS gb_per_s  -- on the GPU
FROM copies
WHERE in_range(process, launch_ns)
GROUP BY kind, source_memory, destination_memory
ORDER BY gpu_ns DESC, host_ns DESC;
