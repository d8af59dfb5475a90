-- Clicks and users in one month, by region. The filter is on dt, so no other month is read.
SELECT region, COUNT(*) AS clicks, COUNT(DISTINCT user_id) AS users
FROM dwd.dwd_clicks
WHERE dt = '202606'
GROUP BY region
ORDER BY region;
