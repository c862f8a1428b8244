-- GPU time of each kernel
WITH parts AS (
  SELECT
    name, operator,
    count(*) AS launches, count(duration_ns) AS timed, sum(duration_ns) AS total_ns,
    min(duration_ns) AS min_ns, max(duration_ns) AS max_ns
  FROM kernel_operators
  WHERE in_range(process, launch_ns)
  GROUP BY 1, 2)
SELECT
  name,
  sum(launches) AS launches,
  sum(total_ns) AS total_ns,
  round(100 * total(total_ns) / sum(total(total_ns)) OVER (), 1) AS percent,  -- of all kernel time
  CAST(total(total_ns) / sum(timed) AS INT) AS mean_ns,
  min(min_ns) AS min_ns,
  max(max_ns) AS max_ns,
  main_operator AS operator,  -- the one under which it takes most time
  short_name(name) AS short_name
FROM (
  SELECT *, first_value(operator) OVER (PARTITION BY name ORDER BY total_ns DESC, launches DESC) AS main_operator
  FROM parts)
GROUP BY name
ORDER BY total_ns DESC, launches DESC, name;
