//! What is known of one column or expression: which of the parents' columns it equals, and which it is made of.

use std::collections::BTreeSet;

/// Joining unions multiplies their branches. Past this many, a further equality is not recorded.
const MAX_BRANCHES: usize = 256;

/// A column of one use of a table. A struct's member is `column.member`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Field {
    /// The place of the use among [`Lineage::uses`](super::Lineage::uses).
    pub of_use: usize,
    pub column: String,
}

pub(super) type Fields = BTreeSet<Field>;

/// A field that a value is made of.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source {
    pub field: Field,
    pub manner: Manner,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Manner {
    Copied,
    /// It is computed from that field of one row.
    Computed,
    /// It is made of several rows, which agree in the fields `by`.
    Gathered {
        how: Gathering,
        by: BTreeSet<Field>,
    },
}

/// What is left of a row's value among those of a group. An earlier variant leaves less.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gathering {
    /// A figure, such as a sum or a rank.
    Summary,
    /// The number or the time of one of the rows, as from `max`.
    Pick,
    /// What all rows of the group share, and is computed from the field.
    ComputedKey,
    /// The value that all rows of the group share.
    GroupKey,
    /// The values themselves, or one of them, as from `string_agg` or `lag`.
    Listing,
}

#[derive(Debug, Clone)]
pub struct Value {
    /// For each branch of a `UNION`, the fields that it equals wherever a row has values of their use.
    ///
    /// Without a union there is one branch. One in which it is always NULL is left out.
    pub equals: Vec<BTreeSet<Field>>,
    pub sources: BTreeSet<Source>,
}

impl Value {
    /// A value that equals no field.
    pub(super) fn made_of(sources: impl IntoIterator<Item = Source>) -> Self {
        let mut value = Self { equals: vec![Fields::new()], sources: BTreeSet::new() };
        for mut source in sources {
            if source.manner == Manner::Copied {
                source.manner = Manner::Computed;
            }
            value.sources.insert(source);
        }
        value
    }

    pub(super) fn null() -> Self {
        Self { equals: Vec::new(), sources: BTreeSet::new() }
    }

    pub(super) fn copy_of(field: Field) -> Self {
        Self { equals: vec![[field.clone()].into()], sources: [Source { field, manner: Manner::Copied }].into() }
    }

    /// One member of a struct.
    pub(super) fn member(&self, name: &str) -> Self {
        let inside = |field: &Field| Field { of_use: field.of_use, column: format!("{}.{name}", field.column) };
        let mut member = Self::null();
        for branch in &self.equals {
            member.equals.push(branch.iter().map(inside).collect());
        }
        for source in &self.sources {
            let field = if source.manner == Manner::Copied { inside(&source.field) } else { source.field.clone() };
            member.sources.insert(Source { field, manner: source.manner.clone() });
        }
        member
    }

    /// The fields that it equals in any branch.
    pub(super) fn fields(&self) -> Fields {
        self.equals.iter().flatten().cloned().collect()
    }

    /// The fields that it is itself, and is not merely joined to.
    pub(super) fn own_fields(&self) -> Fields {
        let mut fields = self.fields();
        fields.retain(|field| self.sources.iter().any(|source| source.field == *field));
        fields
    }

    /// Records that it also equals all that the other value equals.
    pub(super) fn equate_with(&mut self, other: &Self) {
        if other.equals.is_empty() || self.equals.len() * other.equals.len() > MAX_BRANCHES {
            return;
        }
        let mut branches = BTreeSet::new();
        for own in &self.equals {
            branches.extend(other.equals.iter().map(|others| own | others));
        }
        self.equals = branches.into_iter().collect();
    }

    /// Adds the same column of another branch of a union.
    pub(super) fn add_branch(&mut self, other: Self) {
        self.equals.extend(other.equals);
        self.sources.extend(other.sources);
    }

    /// The value once its rows are put into groups that agree in these fields.
    pub(super) fn gathered(self, how: Gathering, by: &Fields) -> Self {
        let mut sources = BTreeSet::new();
        for Source { field, manner } in self.sources {
            let manner = match manner {
                Manner::Gathered { how: earlier, by: earlier_by } => {
                    // The key of a group says as much as the values that it is made of.
                    let how = if how == Gathering::GroupKey { earlier } else { how.min(earlier) };
                    Manner::Gathered { how, by: &earlier_by & by }
                }
                Manner::Computed if how == Gathering::GroupKey => {
                    Manner::Gathered { how: Gathering::ComputedKey, by: by.clone() }
                }
                Manner::Copied | Manner::Computed => Manner::Gathered { how, by: by.clone() },
            };
            sources.insert(Source { field, manner });
        }
        Self { equals: self.equals, sources }
    }
}
