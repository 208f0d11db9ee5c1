# Each query runs once for each date, and sees its parents as they were then.
systems:
  shop:
    type: csv
    path: landing/{object}_{date}.csv

bronze:
  tables:
    customer:                      # each full extract, as it came
      source: { system: shop }
      business_key: [id]
      strategy: scd2
      merge: { snapshot: true }
      tags: [extracts]
    orders:                        # each day's new orders
      source: { system: shop }
      strategy: append
      tags: [extracts]

silver:
  tables:
    customer_clean:                # tidied values, so that a change of spelling makes no version
      logic: sql/customer_clean.sql
      business_key: [id]
      strategy: scd2
      merge: { snapshot: true }

gold:
  tables:
    dim_customer:
      logic: sql/dim_customer.sql
      business_key: [id]
      strategy: scd2
      merge: { snapshot: true }
      surrogate_key: customer_key
      unknown_member: true
    fact_order:
      logic: sql/fact_order.sql
      strategy: replace
