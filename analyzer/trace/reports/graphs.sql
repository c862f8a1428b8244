-- Graph launches over time, in up to 20 equal parts for each process
WITH launches AS (
  SELECT
    process, graph_id, launch_ns, launch_duration_ns, duration_ns,
    row_number() OVER in_order AS number,
    ntile(20) OVER in_order AS part,
    launch_ns - first_value(launch_ns) OVER in_order AS at_ns
  FROM graph_launches
  WHERE in_range(process, launch_ns)
  WINDOW in_order AS (PARTITION BY process ORDER BY launch_ns))
SELECT
  process,
  min(number) AS first_launch,
  min(at_ns) AS at_ns,  -- since the process's first graph launch
  count(*) AS launches,
  count(DISTINCT graph_id) AS graphs,
  CAST(avg(launch_duration_ns) AS INT) AS mean_call_ns,  -- rises to the GPU time once the queue is full
  max(launch_duration_ns) AS max_call_ns,
  CAST(avg(duration_ns) AS INT) AS mean_gpu_ns
FROM launches
GROUP BY process, part
ORDER BY process, part;
