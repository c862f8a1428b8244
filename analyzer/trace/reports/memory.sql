-- Peak and never-freed memory of each process and device
WITH
  blocks AS (
    SELECT
      process, start_ns, end_ns, freed_ns, bytes,
      CASE WHEN kind IN ('pinned', 'registered') THEN 'pinned host' ELSE 'device' END AS memory,
      CASE WHEN kind NOT IN ('pinned', 'registered') THEN device END AS device
    FROM allocations),
  changes AS (
    SELECT
      process, memory, device, end_ns AS time_ns, bytes AS change, freed_ns IS NULL AS kept,
      in_range(process, start_ns) AS counted
    FROM blocks
    UNION ALL
    SELECT process, memory, device, freed_ns, -bytes, 0, 0 FROM blocks WHERE freed_ns IS NOT NULL),
  levels AS (
    SELECT *, sum(change) OVER (PARTITION BY process, memory, device ORDER BY time_ns, change) AS held
    FROM changes)
SELECT
  process, memory, device,
  count(*) AS allocations,
  sum(change) AS total_bytes,
  max(held) AS peak_bytes,  -- the most that was held at once
  sum(kept) AS never_freed,
  sum(kept * change) AS never_freed_bytes
FROM levels
WHERE counted
GROUP BY process, memory, device
ORDER BY peak_bytes DESC, process;
