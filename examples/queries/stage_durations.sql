-- How long each stage took, on average, for the orders created on one day.
-- An order that has not finished a stage has a null there, which AVG leaves out.
SELECT
  COUNT(*) AS orders,
  ROUND(AVG(create_to_pay_min), 2) AS create_to_pay_min,
  ROUND(AVG(pay_to_outstock_h), 2) AS pay_to_outstock_h,
  ROUND(AVG(outstock_to_ship_h), 2) AS outstock_to_ship_h,
  ROUND(AVG(ship_to_delivery_h), 2) AS ship_to_delivery_h,
  ROUND(AVG(delivery_to_sign_h), 2) AS delivery_to_sign_h,
  ROUND(AVG(total_lead_time_h), 2) AS total_lead_time_h
FROM dwd.dwd_trade_order_lifecycle
WHERE dt = '2026-06-24';
