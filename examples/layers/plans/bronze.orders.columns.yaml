# What the source delivers, as `pipetree plan --out` has found it. A column without a type has had no value yet.
system: shop
object: orders
columns:
  order_id: bigint
  ordered_on: date
  customer_id: bigint
  amount: double
