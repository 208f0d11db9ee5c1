silver:
  defaults: { business_key: [id], strategy: scd2, merge: { snapshot: true } }
  tables:
    customer_clean:                # tidied values, so that a change of spelling makes no version
      logic: sql/customer_clean.sql
