bronze:
  defaults:
    source: { system: shop }
    tags: [extracts]
  tables:
    customer:                      # each full extract, as it came
      business_key: [id]
      strategy: scd2
      merge: { snapshot: true }
    orders:                        # each day's new orders
      strategy: append
      checks:
        complete: { not_null: [order_id, ordered_on] }
        once: { unique: [order_id] }
