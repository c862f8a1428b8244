-- GPU time by the library's line, under yours, that launched the work
SELECT * FROM (
  SELECT
    library_file AS file, library_line AS line, library_function AS function,
    count(*) AS operations,  -- kernels, copies, memsets and whole graphs
    sum(duration_ns) AS gpu_ns,
    round(100 * total(duration_ns) / sum(total(duration_ns)) OVER (), 1) AS percent,  -- of all GPU time
    sum(launch_duration_ns) AS host_ns  -- spent inside the calls
  FROM operations
  WHERE in_range(process, launch_ns)
  GROUP BY library_file, library_line, library_function)
WHERE coalesce(file, function) IS NOT NULL
ORDER BY gpu_ns DESC, operations DESC, file, line;
