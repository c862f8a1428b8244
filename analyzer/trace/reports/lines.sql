-- GPU time by the source line that launched the work
WITH work AS (
  SELECT file, line, function, duration_ns FROM enqueued WHERE in_range(process, launch_ns)
    -- A graph whose kernels were timed one by one counts at the lines that captured them.
    AND (kind != 'graph-launch' OR coalesce(work_id, 0) NOT IN (SELECT work_id FROM node_runs WHERE work_id > 0))
  UNION ALL
  SELECT b.file, b.line, b.function, r.duration_ns
  FROM node_runs r
  CROSS JOIN enqueued e ON e.work_id = r.work_id
  LEFT JOIN stack_blame b ON b.stack_id = coalesce(r.stack_id, e.stack_id)
  WHERE in_range(e.process, e.launch_ns))
SELECT
  file, line, function,
  count(*) AS operations,  -- kernels, copies, memsets and whole graphs
  sum(duration_ns) AS gpu_ns,
  round(100 * total(duration_ns) / sum(total(duration_ns)) OVER (), 1) AS percent  -- of all GPU time
FROM work
GROUP BY file, line, function
ORDER BY gpu_ns DESC, operations DESC, file, line;
