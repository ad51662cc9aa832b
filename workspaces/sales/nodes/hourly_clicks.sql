INSERT OVERWRITE TABLE clicks_hourly PARTITION (ds = '${day}', hh = '${hour}')
SELECT page, COUNT(*) AS clicks, COUNT(DISTINCT mask_phone(phone)) AS visitors
FROM click_log
WHERE ds = '${day}' AND hh = '${hour}'
GROUP BY page;
