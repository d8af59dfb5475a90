-- The paid orders of one week by province: hours from creation to signing, and the share not signed within 72 hours.
-- missed_deadline stays 1 after a late signature, where is_timeout goes back to 0.
SELECT
  province_name,
  COUNT(*) AS paid_orders,
  ROUND(AVG(total_lead_time_h), 2) AS lead_time_h,
  ROUND(100 * AVG(missed_deadline), 2) AS late_percent
FROM dwd.dwd_trade_order_lifecycle
WHERE dt BETWEEN '2026-06-22' AND '2026-06-28' AND pay_time IS NOT NULL
GROUP BY province_name
ORDER BY late_percent DESC, province_name;
