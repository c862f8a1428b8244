-- GPU time by forward operator and line, with backward and optimizer apart
SELECT
  layer AS operator, layer_file AS file, layer_line AS line, layer_function AS function,
  sum(duration_ns) AS gpu_ns,
  round(100 * total(duration_ns) / sum(total(duration_ns)) OVER (), 1) AS percent,  -- of all GPU time
  sum(duration_ns) FILTER (WHERE pass = 'forward') AS forward_ns,
  sum(duration_ns) FILTER (WHERE pass = 'backward') AS backward_ns,
  sum(duration_ns) FILTER (WHERE pass = 'optimizer') AS optimizer_ns
FROM operations
WHERE layer IS NOT NULL AND in_range(process, launch_ns)
GROUP BY layer, layer_file, layer_line, layer_function
ORDER BY gpu_ns DESC, layer, file, line;
