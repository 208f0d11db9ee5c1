//! Follows the columns up through the nodes of a plan.

use std::collections::HashMap;

use arrow::datatypes::DataType;
use datafusion::common::{Column, DFSchemaRef, JoinType};
use datafusion::logical_expr::utils::{grouping_set_to_exprlist, split_conjunction};
use datafusion::logical_expr::{Aggregate, BinaryExpr, Distinct, Expr, Join, LogicalPlan, Operator, TableScan, Window};

use super::NewNames;
use super::origin::RowOrigin;
use super::stand_ins::stand_in_of;
use super::value::Fields;
use super::{Field, Gathering, Lineage, Use, Value};
use crate::syntax::{Query, WantedRows};
use crate::{Error, Result};

/// The columns that an expression can name.
#[derive(Clone, Default)]
pub(super) struct Scope {
    schemas: Vec<DFSchemaRef>,
    /// Those of all the schemas, one after the other.
    pub columns: Vec<Value>,
}

impl Scope {
    fn of(plan: &LogicalPlan, columns: Vec<Value>) -> Self {
        Self { schemas: vec![plan.schema().clone()], columns }
    }

    pub fn place_of(&self, column: &Column) -> Option<usize> {
        let mut before = 0;
        for schema in &self.schemas {
            if let Some(at) = schema.maybe_index_of_column(column) {
                return Some(before + at);
            }
            before += schema.fields().len();
        }
        None
    }

    pub fn type_of(&self, column: &Column) -> Option<&DataType> {
        self.schemas.iter().find_map(|schema| Some(schema.field(schema.maybe_index_of_column(column)?).data_type()))
    }
}

pub(super) struct Tracer<'a> {
    query: &'a Query,
    pub new_names: NewNames,
    pub uses: Vec<Use>,
    uses_of_new_rows: Vec<usize>,
    pub uses_run_time: bool,
    /// The field that stands for the run time, if that is traced.
    pub clock: Option<Field>,
    /// The rows of the queries around a subquery, the outermost first.
    pub outer: Vec<Scope>,
    /// The pairs of values that an outer join has compared. Where both are there, they are equal.
    pub matched: Vec<(Fields, Fields)>,
    /// Each outer value that a subquery's filter has equated with one of its own.
    correlations: Vec<(Value, Value)>,
    /// The first column of each subquery that has been traced.
    pub subqueries: HashMap<*const LogicalPlan, Value>,
    /// The origins of the subqueries of the node that is being traced, each with the join that it stands for.
    pub subquery_origins: Vec<(RowOrigin, JoinType)>,
}

/// The two sides of each equality that holds wherever the condition does.
fn equalities(condition: &Expr) -> Vec<(&Expr, &Expr)> {
    let mut pairs = Vec::new();
    for part in split_conjunction(condition) {
        if let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq | Operator::IsNotDistinctFrom, right }) = part {
            pairs.push((left.as_ref(), right.as_ref()));
        }
    }
    pairs
}

/// Makes each column that is known to be `one` equal `other` too.
fn equate(columns: &mut [Value], one: &Value, other: &Value) {
    let own = one.own_fields();
    for column in columns {
        if !own.is_empty() && own.is_subset(&column.fields()) {
            column.equate_with(other);
        }
    }
}

/// A number, a time or a truth says little of any one row, unless it is that row's. Text and lists hold the rows' own values.
fn gathering_by(function: &str, result: &DataType) -> Gathering {
    let is_figure = result.is_numeric() || result.is_temporal() || *result == DataType::Boolean;
    match function {
        _ if !is_figure => Gathering::Listing,
        "min" | "max" | "median" | "any_value" | "first_value" | "last_value" | "nth_value" => Gathering::Pick,
        _ => Gathering::Summary,
    }
}

impl<'a> Tracer<'a> {
    pub fn new(query: &'a Query) -> Self {
        Self {
            new_names: NewNames::new(),
            query,
            uses: Vec::new(),
            uses_of_new_rows: Vec::new(),
            uses_run_time: false,
            clock: None,
            outer: Vec::new(),
            matched: Vec::new(),
            correlations: Vec::new(),
            subqueries: HashMap::new(),
            subquery_origins: Vec::new(),
        }
    }

    pub fn finish(mut self, plan: &LogicalPlan) -> Result<Lineage> {
        let (values, origin) = self.trace(plan)?;
        for value in &values {
            self.mark_read(value);
        }
        let leading = origin.leading();
        let alone = origin.apart_from(&self.uses_of_new_rows);
        for (number, used) in self.uses.iter_mut().enumerate() {
            used.is_leading = leading.contains(&number);
            used.meets_new_rows = !alone.contains(&number);
        }
        let names = plan.schema().fields().iter().map(|field| field.name().clone());
        Ok(Lineage {
            uses: self.uses,
            columns: names.zip(values).collect(),
            uses_run_time: self.uses_run_time,
            picks_by_run_time: false,
            picks_each_row_once: false,
            dated_columns: Vec::new(),
            stamps: Vec::new(),
            origin,
        })
    }

    pub fn trace(&mut self, plan: &LogicalPlan) -> Result<(Vec<Value>, RowOrigin)> {
        let of_outer_node = std::mem::take(&mut self.subquery_origins);
        let (values, mut origin) = match (plan, &plan.inputs()[..]) {
            (LogicalPlan::TableScan(scan), _) => self.scan(scan),
            (LogicalPlan::Join(join), _) => self.join(join)?,
            (LogicalPlan::Union(_), inputs) => self.union(inputs)?,
            (LogicalPlan::RecursiveQuery(_), inputs) => {
                // Each round may move any value into any column, and into the row of another.
                let (values, origin) = self.union(inputs)?;
                let all = Value::made_of(values.iter().flat_map(|value| value.sources.clone()));
                (vec![all.gathered(Gathering::Listing, &Fields::new()); values.len()], origin)
            }
            (LogicalPlan::Subquery(lateral), _) => self.trace(&lateral.subquery)?,
            (_, [input]) => {
                let (values, mut origin) = self.trace(input)?;
                if matches!(plan, LogicalPlan::Aggregate(aggregate) if aggregate.group_expr.is_empty()) {
                    origin = RowOrigin::Total(Box::new(origin));
                }
                (self.pass_through(plan, Scope::of(input, values))?, origin)
            }
            _ => {
                let mut sources = Vec::new();
                for expr in plan.expressions() {
                    sources.extend(self.value_of(&expr, &Scope::default())?.sources);
                }
                (vec![Value::made_of(sources); plan.schema().fields().len()], RowOrigin::default())
            }
        };
        for (subquery, how) in std::mem::replace(&mut self.subquery_origins, of_outer_node) {
            origin = origin.joined_with(subquery, how);
        }
        if values.len() != plan.schema().fields().len() {
            return Err(Error::internal("the columns of a query cannot be traced"));
        }
        Ok((values, origin))
    }

    fn scan(&mut self, scan: &TableScan) -> (Vec<Value>, RowOrigin) {
        let fields = scan.projected_schema.fields();
        let Some(stand_in) = stand_in_of(scan) else {
            return (vec![Value::made_of([]); fields.len()], RowOrigin::default());
        };
        let number = stand_in.number;
        if self.uses.len() <= number {
            self.uses.resize_with(number + 1, Use::default);
        }
        self.uses[number].input = stand_in.input;
        if self.query.inputs()[stand_in.input].wanted == WantedRows::New {
            self.uses_of_new_rows.push(number);
        }
        let copy = |name: &String| {
            let column = self.new_names.get(&(stand_in.input, name.clone())).unwrap_or(name).clone();
            Value::copy_of(Field { of_use: number, column })
        };
        (fields.iter().map(|field| copy(field.name())).collect(), RowOrigin::Use(number))
    }

    fn union(&mut self, inputs: &[&LogicalPlan]) -> Result<(Vec<Value>, RowOrigin)> {
        let mut all = Vec::new();
        let mut branches = Vec::new();
        for input in inputs {
            let (values, own) = self.trace(input)?;
            all.resize_with(values.len(), Value::null);
            for (column, value) in all.iter_mut().zip(values) {
                column.add_branch(value);
            }
            branches.push(own);
        }
        Ok((all, RowOrigin::Union(branches)))
    }

    /// The columns of a node that has one input.
    fn pass_through(&mut self, plan: &LogicalPlan, mut scope: Scope) -> Result<Vec<Value>> {
        match plan {
            LogicalPlan::Projection(projection) => return self.select(&projection.expr, &scope),
            LogicalPlan::Aggregate(aggregate) => return self.aggregate(aggregate, &scope),
            LogicalPlan::Window(window) => return self.window(window, scope),
            LogicalPlan::Filter(filter) => self.filter(&filter.predicate, &mut scope)?,
            LogicalPlan::SubqueryAlias(named) => {
                if let LogicalPlan::TableScan(scan) = named.input.as_ref()
                    && let Some(stand_in) = stand_in_of(scan)
                {
                    self.uses[stand_in.number].alias = Some(named.alias.to_string());
                }
            }
            LogicalPlan::Distinct(Distinct::All(_)) => scope.columns.iter().for_each(|value| self.mark_read(value)),
            LogicalPlan::Distinct(Distinct::On(first)) => {
                let order = first.sort_expr.iter().flatten().map(|sort| &sort.expr);
                for expr in first.on_expr.iter().chain(order) {
                    self.test(expr, &scope)?;
                }
                return self.select(&first.select_expr, &scope);
            }
            LogicalPlan::Unnest(unnest) => {
                let mut values = Vec::new();
                for &from in &unnest.dependency_indices {
                    let is_unnested = unnest.struct_type_columns.contains(&from)
                        || unnest.list_type_columns.iter().any(|(list, _)| *list == from);
                    let value = scope.columns[from].clone();
                    if is_unnested {
                        // A list's length decides how many rows there are.
                        self.mark_read(&value);
                    }
                    values.push(if is_unnested { Value::made_of(value.sources) } else { value });
                }
                return Ok(values);
            }
            _ => {
                for expr in plan.expressions() {
                    self.read(&expr, &scope)?;
                }
            }
        }
        Ok(scope.columns)
    }

    fn select(&mut self, exprs: &[Expr], scope: &Scope) -> Result<Vec<Value>> {
        let known = self.correlations.len();
        let mut values = exprs.iter().map(|expr| self.value_of(expr, scope)).collect::<Result<Vec<_>>>()?;
        for (outer, inner) in &self.correlations[known..] {
            equate(&mut values, outer, inner);
        }
        Ok(values)
    }

    fn filter(&mut self, condition: &Expr, scope: &mut Scope) -> Result<()> {
        self.test(condition, scope)?;
        self.mark_lookups(condition, scope, |_| true)?;
        for (left, right) in equalities(condition) {
            let (one, other) = (self.value_of(left, scope)?, self.value_of(right, scope)?);
            equate(&mut scope.columns, &one, &other);
            equate(&mut scope.columns, &other, &one);
            match (left.contains_outer(), right.contains_outer()) {
                (true, false) => self.correlations.push((one, other)),
                (false, true) => self.correlations.push((other, one)),
                _ => {}
            }
        }
        Ok(())
    }

    fn join(&mut self, join: &Join) -> Result<(Vec<Value>, RowOrigin)> {
        use JoinType::{Full, Inner, Left, LeftAnti, LeftSemi, Right, RightAnti, RightSemi};
        let (left_columns, left_origin) = self.trace(&join.left)?;
        let left = Scope::of(&join.left, left_columns);
        let known = self.correlations.len();
        // The right side of a lateral join sees the left.
        self.outer.push(left.clone());
        let traced = self.trace(&join.right);
        self.outer.pop();
        let (right_columns, right_origin) = traced?;
        let right = Scope::of(&join.right, right_columns);
        let width = left.columns.len();
        let mut both = Scope {
            schemas: [&left.schemas[..], &right.schemas].concat(),
            columns: [&left.columns[..], &right.columns].concat(),
        };

        // The rows of a side that all stay are picked by no condition.
        let keeps_left = matches!(join.join_type, Left | LeftAnti | Full);
        let keeps_right = matches!(join.join_type, Right | RightAnti | Full);
        let left_uses = left_origin.uses();
        let is_picked = |number: usize| if left_uses.contains(&number) { !keeps_left } else { !keeps_right };

        // Find the values that are equal in a row which has both sides.
        let mut pairs = Vec::new();
        if matches!(join.right.as_ref(), LogicalPlan::Subquery(_)) || !join.right.all_out_ref_exprs().is_empty() {
            pairs.extend_from_slice(&self.correlations[known..]);
        }
        for (of_left, of_right) in &join.on {
            let pair = (self.value_of(of_left, &left)?, self.value_of(of_right, &right)?);
            self.mark_compared(&Value::made_of(pair.0.sources.iter().chain(&pair.1.sources).cloned()), true);
            self.mark_lookup(&pair.0, &pair.1, of_right, &is_picked);
            self.mark_lookup(&pair.1, &pair.0, of_left, &is_picked);
            pairs.push(pair);
        }
        if let Some(condition) = &join.filter {
            let is_left = |expr: &Expr| expr.column_refs().iter().all(|column| left.place_of(column).is_some());
            let is_right = |expr: &Expr| expr.column_refs().iter().all(|column| left.place_of(column).is_none());
            self.mark_lookups(condition, &both, is_picked)?;
            for part in split_conjunction(condition) {
                // A condition on the side whose rows all stay filters none of them.
                if part.any_column_refs() && ((keeps_left && is_left(part)) || (keeps_right && is_right(part))) {
                    self.read(part, &both)?;
                } else {
                    self.test(part, &both)?;
                }
            }
            for (one, other) in equalities(condition) {
                let (of_left, of_right) = if is_left(one) { (one, other) } else { (other, one) };
                if is_left(of_left) && !is_left(of_right) {
                    pairs.push((self.value_of(of_left, &both)?, self.value_of(of_right, &both)?));
                }
            }
        }

        // A side's column equals the other's only if the other side has no row without a partner.
        for (of_left, of_right) in pairs {
            if matches!(join.join_type, Inner | Left | LeftSemi) {
                equate(&mut both.columns[..width], &of_left, &of_right);
            }
            if matches!(join.join_type, Inner | Right | RightSemi) {
                equate(&mut both.columns[width..], &of_right, &of_left);
            }
            self.matched.push((of_left.own_fields(), of_right.own_fields()));
        }
        let columns = match join.join_type {
            LeftSemi | LeftAnti => both.columns[..width].to_vec(),
            RightSemi | RightAnti => both.columns[width..].to_vec(),
            _ => both.columns,
        };
        Ok((columns, left_origin.joined_with(right_origin, join.join_type)))
    }

    /// The fields in which all rows of a group agree. In a correlated subquery they all belong to one outer row too.
    fn shared_fields(&self, keys: &[Value]) -> Fields {
        let correlations = if self.outer.is_empty() { &[] } else { &self.correlations[..] };
        keys.iter().chain(correlations.iter().map(|(_, inner)| inner)).flat_map(Value::fields).collect()
    }

    fn aggregate(&mut self, aggregate: &Aggregate, scope: &Scope) -> Result<Vec<Value>> {
        let mut values = Vec::new();
        for expr in grouping_set_to_exprlist(&aggregate.group_expr)? {
            values.push(self.read(expr, scope)?);
        }
        let has_totals = matches!(aggregate.group_expr[..], [Expr::GroupingSet(_)]);
        let by = self.shared_fields(if has_totals { &[] } else { &values });
        // Without any aggregate function it is a DISTINCT, whose rows are rows of its input.
        if !aggregate.aggr_expr.is_empty() {
            values = values.into_iter().map(|key| key.gathered(Gathering::GroupKey, &by)).collect();
        }
        let fields = aggregate.schema.fields();
        values.resize(fields.len() - aggregate.aggr_expr.len(), Value::made_of([]));
        for (expr, field) in aggregate.aggr_expr.iter().zip(&fields[values.len()..]) {
            let mut how = Gathering::Listing;
            if let Expr::AggregateFunction(call) = expr.clone().unalias() {
                how = gathering_by(call.func.name(), field.data_type());
                if let Some(condition) = &call.params.filter {
                    self.test(condition, scope)?;
                }
            }
            values.push(self.value_of(expr, scope)?.gathered(how, &by));
        }
        Ok(values)
    }

    fn window(&mut self, window: &Window, scope: Scope) -> Result<Vec<Value>> {
        let mut added = Vec::new();
        for (expr, field) in window.window_expr.iter().zip(&window.schema.fields()[scope.columns.len()..]) {
            let Expr::WindowFunction(call) = expr.clone().unalias() else {
                added.push(self.value_of(expr, &scope)?);
                continue;
            };
            let keys = call.params.partition_by.iter().map(|key| self.read(key, &scope)).collect::<Result<Vec<_>>>()?;
            let by = self.shared_fields(&keys);
            let takes_a_row = ["lag", "lead", "first_value", "last_value", "nth_value"].contains(&call.fun.name());
            let how = if takes_a_row { Gathering::Listing } else { gathering_by(call.fun.name(), field.data_type()) };
            let mut sources = Vec::new();
            for argument in &call.params.args {
                sources.extend(self.value_of(argument, &scope)?.gathered(how, &by).sources);
            }
            let order = call.params.order_by.iter().map(|sort| &sort.expr);
            for deciding in order.chain(call.params.filter.as_deref()) {
                sources.extend(self.value_of(deciding, &scope)?.gathered(Gathering::Summary, &by).sources);
            }
            added.push(Value::made_of(sources));
        }
        Ok([scope.columns, added].concat())
    }
}
