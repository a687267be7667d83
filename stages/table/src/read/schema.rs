//! The type in which to decode a column of Parquet.
//!
//! polars' own choice is right for single values. For lists it knows only today's form, and gives
//! wrong values for the older ones, so those follow "Nested Types" in Parquet's LogicalTypes.md.

use anyhow::{Result, bail};
use polars_arrow::datatypes::{ArrowDataType as Type, Field, TimeUnit};
use polars_parquet::parquet::schema::Repetition;
use polars_parquet::parquet::schema::types::{
    ParquetType, PhysicalType, PrimitiveConvertedType, PrimitiveLogicalType, PrimitiveType,
};
use polars_parquet::read::schema::parquet_to_arrow_schema;

/// In place of a zone, it marks a time of this old type.
pub const INT96: &str = "INT96";

pub struct TypeFinder {
    /// What the writer has noted in Arrow's terms of each leaf that is still to come.
    noted: std::vec::IntoIter<Type>,
    /// The unit for times of the old type INT96.
    old_times: TimeUnit,
}

impl TypeFinder {
    pub fn field_of(
        column: &ParquetType,
        noted: Option<&Field>,
        old_times: TimeUnit,
    ) -> Result<Field> {
        let noted = noted.map_or(Vec::new(), |field| leaves(&field.dtype));
        let noted = noted.into_iter();
        Self { noted, old_times }.field(column)
    }

    fn field(&mut self, of: &ParquetType) -> Result<Field> {
        let name = of.name().into();
        Ok(match of.get_field_info().repetition {
            Repetition::Repeated => Field::new(name, list(self.item(of)?), false),
            repetition => Field::new(name, self.content(of)?, repetition == Repetition::Optional),
        })
    }

    /// One of the values of a field that is repeated.
    fn item(&mut self, of: &ParquetType) -> Result<Field> {
        Ok(Field::new(of.name().into(), self.content(of)?, false))
    }

    fn content(&mut self, of: &ParquetType) -> Result<Type> {
        let (fields, is_list) = match of {
            ParquetType::PrimitiveType(leaf) => return self.leaf(leaf),
            ParquetType::GroupType {
                fields,
                logical_type,
                converted_type,
                ..
            } => (fields, logical_type.is_some() || converted_type.is_some()),
        };
        match &fields[..] {
            [only] if is_list && only.get_field_info().repetition == Repetition::Repeated => {
                Ok(list(match wrapped(only, of.name()) {
                    Some(element) => self.field(element)?,
                    None => self.item(only)?,
                }))
            }
            _ => {
                let fields = fields.iter().map(|field| self.field(field));
                Ok(Type::Struct(fields.collect::<Result<_>>()?))
            }
        }
    }

    fn leaf(&mut self, leaf: &PrimitiveType) -> Result<Type> {
        use {PrimitiveConvertedType as Converted, PrimitiveLogicalType as Logical};
        Ok(
            match (self.noted.next(), leaf.logical_type, leaf.converted_type) {
                (Some(noted @ (Type::Duration(_) | Type::Float16)), ..) => noted,
                // Its numbers count days, months or quarters from 1970.
                (Some(Type::Extension(it)), ..) if it.name == "pandas.period" => {
                    bail!("it holds periods")
                }
                (_, Some(Logical::Float16), _) => Type::Float16,
                (_, Some(Logical::Json | Logical::Enum), _) => Type::Utf8View,
                (_, _, Some(Converted::Json | Converted::Enum)) => Type::Utf8View,
                _ if leaf.physical_type == PhysicalType::Int96 => {
                    Type::Timestamp(self.old_times, Some(INT96.into()))
                }
                _ => {
                    let mut single = leaf.clone();
                    single.field_info.repetition = Repetition::Required;
                    let schema = parquet_to_arrow_schema(&[ParquetType::PrimitiveType(single)]);
                    let mut fields = schema.into_iter_values();
                    fields.next().expect("it was given one field").dtype
                }
            },
        )
    }
}

/// The element, if the `repeated` field of the list `name` only wraps it, and is not itself the element.
fn wrapped<'a>(repeated: &'a ParquetType, name: &str) -> Option<&'a ParquetType> {
    let is_element = repeated.name() == "array" || repeated.name() == format!("{name}_tuple");
    match repeated {
        ParquetType::GroupType { fields, .. } if fields.len() == 1 && !is_element => fields.first(),
        _ => None,
    }
}

fn list(item: Field) -> Type {
    Type::LargeList(Box::new(item))
}

fn leaves(of: &Type) -> Vec<Type> {
    match of {
        Type::Struct(fields) => fields.iter().flat_map(|it| leaves(&it.dtype)).collect(),
        Type::List(item)
        | Type::LargeList(item)
        | Type::FixedSizeList(item, _)
        | Type::Map(item, _) => leaves(&item.dtype),
        Type::Extension(extension) if extension.inner.is_nested() => leaves(&extension.inner),
        leaf => vec![leaf.clone()],
    }
}
