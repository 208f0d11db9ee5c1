# What the source delivers, as `pipetree plan --out` has found it. A column without a type has had no value yet.
system: shop
object: customer
columns:
  id: bigint
  name: string
  city: string
