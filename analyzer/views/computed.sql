-- The views that need the analyzer. computed.c fills the tables beneath them when a query reads one, so
-- they are not in a trace's file. The columns that recur are those of include/views.sql, and:
--   loop, step    where the call was made: steps.loop and steps.number; NULL outside the steps
--   operator      what the program asked its framework for: aten::conv2d, cupy.sum, jit train_step
--   library_file, library_line, library_function
--                 the line of an installed package, or of a thin helper, under the user's own line

CREATE TEMP TABLE computed_steps (
  id INTEGER PRIMARY KEY, loop INT, number INT, start_ns INT, end_ns INT, gpu_busy_ns INT, calls INT,
  launches INT, in_part INT, file TEXT, line INT, function TEXT
);
CREATE TEMP TABLE computed_origins (id INTEGER PRIMARY KEY, operator TEXT, file TEXT, line INT, function TEXT);
CREATE TEMP TABLE computed_layers (
  id INTEGER PRIMARY KEY, pass TEXT, name TEXT, file TEXT, line INT, function TEXT
);
CREATE TEMP TABLE computed_calls (call_id INTEGER PRIMARY KEY, origin_id INT, step_id INT, layer_id INT);
CREATE TEMP TABLE computed_stacks (stack_id INTEGER PRIMARY KEY, origin_id INT);

-- Each turn of one of the program's main loops, apart from its warm-up.
CREATE TEMP VIEW steps AS
SELECT
  (SELECT process FROM processes) AS process,
  loop,                              -- from 0: its place among the `loops` of the process's report
  number,                            -- in its loop, from 1; the warm-up's turns count too
  start_ns,                          -- when the step before it ended, or else its first call
  end_ns,                            -- when the host and the GPU were both done with it
  end_ns - start_ns AS duration_ns,  -- the time between
  gpu_busy_ns,                       -- the part in which a GPU worked; NULL without GPU times
  calls,                             -- the CUDA calls that were made in it, on any thread
  launches,                          -- those that launch a kernel or a graph
  file, line, function               -- the top of the loop's body
FROM computed_steps
WHERE in_part;

-- One row for each of `calls`.
CREATE TEMP VIEW call_details AS
SELECT
  (SELECT process FROM processes) AS process,
  c.call_id, s.loop, s.number AS step,
  o.operator, o.file AS library_file, o.line AS library_line, o.function AS library_function
FROM computed_calls c
LEFT JOIN computed_steps s ON s.id = c.step_id
LEFT JOIN computed_origins o ON o.id = c.origin_id;

-- What each stack alone tells, for samples and for a graph's nodes.
CREATE TEMP VIEW stack_details AS
SELECT
  (SELECT process FROM processes) AS process,
  s.stack_id, o.operator, o.file AS library_file, o.line AS library_line, o.function AS library_function
FROM computed_stacks s
LEFT JOIN computed_origins o ON o.id = s.origin_id;

-- Each piece of the GPU's work. A graph whose nodes were timed counts as those, at the lines that captured them.
-- It joins the tables beneath call_details, since SQLite would first copy all of that view.
CREATE TEMP VIEW operations AS
SELECT
  e.process,
  e.kind,                               -- launch, copy, memset, prefetch or graph-launch
  f.name,                               -- of a kernel
  e.start_ns, e.end_ns, e.duration_ns,  -- on the GPU
  e.launch_ns, e.launch_duration_ns,    -- when the call was entered, and how long it took; the latter NULL for a node
  0 AS in_graph,                        -- 1 for a node
  s.loop, s.number AS step, o.operator, o.file AS library_file, o.line AS library_line,
  o.function AS library_function,
  e.call_id, e.device, e.thread_id, e.stream_id, e.stack_id, e.file, e.line, e.function,
  y.pass,                               -- forward, backward or optimizer
  y.name AS layer,                      -- the forward operator or compiled function that caused it; else the work's name
  y.file AS layer_file, y.line AS layer_line, y.function AS layer_function  -- where: the library's line, or else yours
FROM enqueued e
LEFT JOIN launch_shapes h ON h.id = e.object_id AND e.kind = 'launch'
LEFT JOIN kernel_functions f ON f.id = h.function_id
LEFT JOIN computed_calls c ON c.call_id = e.call_id
LEFT JOIN computed_steps s ON s.id = c.step_id
LEFT JOIN computed_origins o ON o.id = c.origin_id
LEFT JOIN computed_layers y ON y.id = c.layer_id
WHERE e.kind != 'graph-launch' OR coalesce(e.work_id, 0) NOT IN (SELECT work_id FROM node_runs WHERE work_id > 0)
UNION ALL
SELECT
  e.process, CASE r.kind WHEN 'kernel' THEN 'launch' ELSE r.kind END, f.name,
  r.start_ns, r.start_ns + r.duration_ns, r.duration_ns, e.launch_ns, NULL, 1,
  s.loop, s.number, coalesce(n.operator, o.operator), n.library_file, n.library_line, n.library_function,
  e.call_id, e.device, e.thread_id, e.stream_id, coalesce(r.stack_id, e.stack_id), b.file, b.line, b.function,
  y.pass, y.name, y.file, y.line, y.function
FROM node_runs r
CROSS JOIN enqueued e ON e.work_id = r.work_id
LEFT JOIN kernel_functions f ON f.id = r.function_id
LEFT JOIN computed_calls c ON c.call_id = e.call_id
LEFT JOIN computed_steps s ON s.id = c.step_id
LEFT JOIN computed_origins o ON o.id = c.origin_id
LEFT JOIN computed_layers y ON y.id = c.layer_id
LEFT JOIN stack_details n ON n.stack_id = coalesce(r.stack_id, e.stack_id)
LEFT JOIN stack_blame b ON b.stack_id = coalesce(r.stack_id, e.stack_id);

-- The rows of `kernels`, for `cuwhy stats`.
CREATE TEMP VIEW kernel_operators AS
SELECT
  process, name, duration_ns, launch_ns,
  coalesce(
    (SELECT operator FROM stack_details WHERE k.in_graph AND stack_id = k.stack_id),
    (SELECT operator FROM call_details WHERE call_id = k.call_id)) AS operator
FROM kernels k;
