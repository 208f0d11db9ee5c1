# Each query runs once for each date, and sees its parents as they were then.
include: [tables/*.yaml]

vars:
  LEAST_AMOUNT: 0                  # smaller orders are in no fact

systems:
  shop:
    type: csv
    path: landing/{object}_{date}.csv

environments:
  dev:                             # a warehouse of one's own, to be used with --defer
    defaults: { warehouse: "${SANDBOX:-sandbox}" }
  prod:
    defaults: { warehouse: "s3://${BUCKET}/warehouse" }
    systems:
      shop: { path: "s3://${BUCKET}/landing/{object}_{date}.csv" }
