-- Each order points at its customer as that customer was on the day of the order, or else at the unknown member.
SELECT o.order_id, o.ordered_on, coalesce(c.customer_key, -1) AS customer_key, o.amount
FROM bronze.orders AS o
LEFT JOIN gold.dim_customer AS c
    ON c.id = o.customer_id
    AND c._valid_from <= o.ordered_on
    AND (c._valid_to IS NULL OR o.ordered_on < c._valid_to)
WHERE o.amount >= var('LEAST_AMOUNT')
