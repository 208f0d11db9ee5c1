load
id,lat
1,52.52001
---

load
id,lat
1,52.520009999999999
---

unchanged bronze.t
