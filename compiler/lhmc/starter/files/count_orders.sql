INSERT OVERWRITE TABLE order_counts PARTITION (ds = '${bizdate}')
SELECT status, COUNT(*) AS orders
FROM orders
WHERE ds = '${bizdate}'
GROUP BY status;
