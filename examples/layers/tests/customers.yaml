- name: a move makes a version, and a new spelling does not
  steps:
    - date: 2025-03-01
      given:
        bronze.customer: |
          id,name,city
          1,Ann,oslo
          2,Bo,Riga
    - date: 2025-03-02
      given:
        bronze.customer: |
          id,name,city
          1,Ann,Bergen
          2,Bo,RIGA
      expect:
        silver.customer_clean: |
          id,city,_valid_from,_valid_to
          1,Oslo,2025-03-01,2025-03-02
          1,Bergen,2025-03-02,
          2,Riga,2025-03-01,

- name: a short extract is refused
  steps:
    - given: { bronze.customer: "id,name,city\n1,Ann,Oslo\n2,Bo,Riga\n3,Cy,Rome\n" }
    - given: { bronze.customer: "id,name,city\n1,Ann,Oslo\n" }
      fails: { bronze.customer: SnapshotGuardError }
