# One shop's database, read in each of the three ways.

systems:
  shop:
    type: database
    driver: { secret: shop-driver }  # With the wheel's extra, this is simply `postgresql`.
    uri: { secret: shop-uri }

bronze:
  tables:
    # It is small, so each run reads it whole.
    product:
      source: { system: shop, object: public.product }
      business_key: [id]
      strategy: scd2
      merge: { snapshot: true }

    # A trigger sets updated_at. Each run reads the rows that have a newer one, and the keys of the others.
    customer:
      source:
        system: shop
        object: public.customer
        incremental: { cursor: updated_at, reconcile_every: 7d }
      business_key: [id]
      strategy: scd2
      merge: { snapshot: true, ignore_columns: [updated_at] }

    # An order passes through several states between two runs, and the log has them all.
    orders:
      source: { system: shop, object: public.orders, replication: { publication: history } }
      business_key: [id]
      strategy: scd2
      freshness: { slot_size: 1GB }
