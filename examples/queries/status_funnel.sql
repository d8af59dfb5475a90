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
      WHEN '待支付' THEN 1
      WHEN '已支付' THEN 2
      WHEN '商家已确认' THEN 3
      WHEN '已出库' THEN 4
      WHEN '运输中' THEN 5
      WHEN '派送中' THEN 6
      WHEN '已签收' THEN 7
      WHEN '已完结' THEN 8
    END AS step,
    current_status,
    COUNT(*) AS orders
  FROM dwd.dwd_trade_order_lifecycle
  WHERE dt BETWEEN '2026-06-22' AND '2026-06-28'
  GROUP BY current_status
) statuses
ORDER BY step;
