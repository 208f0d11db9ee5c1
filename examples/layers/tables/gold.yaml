gold:
  tables:
    dim_customer:
      logic: { sql: "SELECT id, name, city FROM silver.customer_clean WHERE _is_current" }
      business_key: [id]
      strategy: scd2
      merge: { snapshot: true }
      surrogate_key: customer_key
      unknown_member: true
    fact_order:
      logic: sql/fact_order.sql
      strategy: replace
      checks:
        has_customer: { references: { customer_key: gold.dim_customer.customer_key } }
