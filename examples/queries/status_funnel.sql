-- The orders of one week: how many are in each status now, and how many got at least that far.
SELECT
  step,
  current_status,
  orders,
  SUM(orders) OVER (ORDER BY step DESC) AS reached,
  ROUND(100 * CAST(SUM(orders) OVER (ORDER BY step DESC) AS DOUBLE) / SUM(orders) OVER (), 2) AS reached_percent
FROM (
  SELECT
    CASE current_status
      WHEN 'placed' THEN 1
      WHEN 'paid' THEN 2
      WHEN 'confirmed' THEN 3
      WHEN 'packed' THEN 4
      WHEN 'in transit' THEN 5
      WHEN 'out for delivery' THEN 6
      WHEN 'delivered' THEN 7
      WHEN 'completed' THEN 8
    END AS step,
    current_status,
    COUNT(*) AS orders
  FROM dwd.dwd_trade_order_lifecycle
  WHERE dt BETWEEN '2026-06-22' AND '2026-06-28'
  GROUP BY current_status
) statuses
ORDER BY step;
