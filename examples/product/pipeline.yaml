systems:
  erp:
    type: csv
    path: product.csv

bronze:
  tables:
    product:
      source: { system: erp }
      business_key: [id]
      strategy: scd2
      merge:
        snapshot: true                   # a key that the extract lacks is deleted
        snapshot_max_missing_ratio: 0.5  # unless more than half of them are missing
