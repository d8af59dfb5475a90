-- Sales in one week, by business line. dt is the Monday of the week, so no other week is read.
SELECT biz_line, COUNT(*) AS orders, SUM(amount) AS amount
FROM bi.bi_sales
WHERE dt = '20260608'
GROUP BY biz_line
ORDER BY biz_line;
