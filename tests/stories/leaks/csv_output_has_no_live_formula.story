load
id,v
1,=1+1
2,+47 22 00 00 00
3,-5
4,@home
5,-2+cmd()
---

pipetree query "SELECT v, '' AS empty, NULL AS nothing FROM t ORDER BY id" --format csv
---
v,empty,nothing
'=1+1,"",
+47 22 00 00 00,"",
-5,"",
'@home,"",
'-2+cmd(),"",
3 value(s) got an apostrophe, as a spreadsheet would run them; --exact leaves them as they are

pipetree query "SELECT v FROM t ORDER BY id" --format csv --exact
---
v
=1+1
+47 22 00 00 00
-5
@home
-2+cmd()
