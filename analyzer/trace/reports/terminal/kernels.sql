-- ../kernels.sql for a terminal: a row for each operator, and its kernels under it by their readable names.
WITH
  parts AS (
    SELECT
      name, operator,
      count(*) AS launches, count(duration_ns) AS timed, sum(duration_ns) AS total_ns,
      min(duration_ns) AS min_ns, max(duration_ns) AS max_ns
    FROM kernel_operators
    WHERE in_range(process, launch_ns)
    GROUP BY 1, 2),
  -- Where rows are limited, one operator's many small kernels must not take them all.
  named AS (
    SELECT
      *,
      CASE WHEN row_limit() AND dense_rank() OVER (PARTITION BY operator ORDER BY named_ns DESC, short) > 3
        THEN 'others' ELSE short END AS shown
    FROM (
      SELECT *, short_name(name) AS short, total(total_ns) OVER (PARTITION BY operator, short_name(name)) AS named_ns
      FROM parts)),
  -- Each part counts once in a top row, and where it has an operator, once more beneath that.
  placed AS (
    SELECT
      *, coalesce(operator, name) AS top,
      CASE WHEN depth THEN '  ' || shown ELSE coalesce(operator, name) END AS label
    FROM named CROSS JOIN (SELECT 0 AS depth UNION ALL SELECT 1)
    WHERE NOT depth OR operator IS NOT NULL)
SELECT
  label AS name,
  sum(launches) AS launches,
  sum(total_ns) AS total_ns,
  round(100 * total(total_ns) / sum(total(total_ns * NOT depth)) OVER (), 1) AS percent,
  CAST(total(total_ns) / sum(timed) AS INT) AS mean_ns,
  min(min_ns) AS min_ns,
  max(max_ns) AS max_ns
FROM placed
GROUP BY top, depth, label
ORDER BY
  max(sum(total_ns)) OVER (PARTITION BY top) DESC, max(sum(launches)) OVER (PARTITION BY top) DESC, top, depth,
  label = '  others', 3 DESC, 2 DESC, label;
