-- GPU time by the framework's operator that launched the work
SELECT * FROM (
  SELECT
    operator,
    count(*) AS operations,  -- kernels, copies, memsets and whole graphs
    sum(duration_ns) AS gpu_ns,
    round(100 * total(duration_ns) / sum(total(duration_ns)) OVER (), 1) AS percent,  -- of all GPU time
    sum(launch_duration_ns) AS host_ns  -- spent inside the calls
  FROM operations
  WHERE in_range(process, launch_ns)
  GROUP BY operator)
WHERE operator IS NOT NULL
ORDER BY gpu_ns DESC, operations DESC, operator;
