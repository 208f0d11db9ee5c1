- name: an order points at its customer as of its day, or at the unknown member
  steps:
    - date: 2025-03-01
      given:
        silver.customer_clean: "id,name,city\n1,Ann,Oslo\n"
    - date: 2025-03-02
      given:
        silver.customer_clean: "id,name,city\n1,Ann,Bergen\n"
        bronze.orders: |
          order_id,ordered_on,customer_id,amount
          100,2025-03-01,1,30.00
          101,2025-03-02,1,12.50
          102,2025-03-02,9,5.00
      expect:
        gold.fact_order: |
          order_id,customer_key
          100,1
          101,2
          102,-1
