//! Writes Rust that makes an empty value, or falsifies a real one, going by its declared type.

use super::Falsehood;
use crate::Language;
use crate::language::walk;
use crate::mutants::source::{Source, has_child, parts};
use crate::mutants::units::Unit;
use tree_sitter::Node;

/// How many levels of a type are followed, because a type can hold itself.
const DEEPEST: usize = 5;

/// A type as it is written, or its declaration.
#[derive(Clone, Copy)]
pub struct Type<'a> {
    pub source: &'a Source<'a>,
    pub node: Node<'a>,
}

impl<'a> Type<'a> {
    fn at(self, node: Node<'a>) -> Self {
        Self { node, ..self }
    }

    fn field(self, name: &str) -> Option<Self> {
        Some(self.at(self.node.child_by_field_name(name)?))
    }

    /// Without its arguments.
    fn path(self) -> &'a str {
        self.source
            .of(self.node)
            .split('<')
            .next()
            .unwrap_or_default()
    }

    fn name(self) -> &'a str {
        self.path().rsplit("::").next().unwrap_or_default()
    }

    fn argument(self, at: usize) -> Option<Self> {
        let arguments = parts(self.field("type_arguments")?.node).into_iter();
        Some(self.at(arguments.filter(|n| n.kind() != "lifetime").nth(at)?))
    }

    /// The name and type of each field of a struct, and whether it is public.
    fn fields(self) -> Vec<(String, Self, bool)> {
        let Some(body) = self.node.child_by_field_name("body") else {
            return Vec::new();
        };
        let mut cursor = body.walk();
        let numbered = body
            .children_by_field_name("type", &mut cursor)
            .enumerate()
            .map(|(at, node)| {
                let is_public = node
                    .prev_sibling()
                    .is_some_and(|n| n.kind() == "visibility_modifier");
                (at.to_string(), self.at(node), is_public)
            });
        let named = parts(body)
            .into_iter()
            .filter(|n| n.kind() == "field_declaration")
            .filter_map(|node| {
                let name = self.source.field(node, "name").to_owned();
                Some((
                    name,
                    self.at(node).field("type")?,
                    has_child(node, "visibility_modifier"),
                ))
            });
        numbered.chain(named).collect()
    }

    /// The variants of an enum that hold nothing.
    fn variants(self) -> Vec<&'a str> {
        let all = self
            .node
            .child_by_field_name("body")
            .into_iter()
            .flat_map(parts);
        all.filter(|n| n.kind() == "enum_variant" && n.child_by_field_name("body").is_none())
            .map(|variant| self.source.field(variant, "name"))
            .collect()
    }
}

pub fn is_integer(name: &str) -> bool {
    matches!(
        name.strip_prefix(['i', 'u']),
        Some("8" | "16" | "32" | "64" | "128" | "size")
    )
}

/// The types that one function can see: those declared in the changed files.
pub struct Types<'a> {
    pub unit: &'a Unit<'a>,
    pub sources: &'a [Source<'a>],
}

impl<'a> Types<'a> {
    fn declaration(&self, of: Type<'_>) -> Option<Type<'a>> {
        let name = if of.name() == "Self" {
            &self.unit.owner
        } else {
            of.name()
        };
        let others = self
            .sources
            .iter()
            .filter(|source| source.language == Language::Rust);
        std::iter::once(self.unit.source)
            .chain(others)
            .find_map(|source| {
                let opens = |node: Node<'_>| {
                    matches!(node.kind(), "mod_item" | "impl_item" | "declaration_list")
                };
                let node = walk(source.root(), opens).find(|node| {
                    matches!(node.kind(), "struct_item" | "enum_item" | "type_item")
                        && source.field(*node, "name") == name
                })?;
                Some(Type { source, node })
            })
    }

    /// With `spelt_out`, declared types are built field by field, for they may lack `Default`.
    pub fn empty(&self, of: Type<'_>, spelt_out: bool, depth: usize) -> Option<String> {
        let inner = |of| self.empty(of, spelt_out, depth + 1);
        let default = || "Default::default()".to_owned();
        Some(match (of.node.kind(), of.name()) {
            _ if depth > DEEPEST => return None,
            ("never_type" | "abstract_type" | "bounded_type" | "function_type", _) => return None,
            ("unit_type", _) => "()".into(),
            ("reference_type", _) => match of.field("type")? {
                target if target.name() == "str" => "\"\"".into(),
                target if target.node.kind() == "array_type" => default(),
                _ => return None,
            },
            ("tuple_type", _) => {
                let items: Option<Vec<_>> = parts(of.node)
                    .into_iter()
                    .map(|n| inner(of.at(n)))
                    .collect();
                format!("({},)", items?.join(", "))
            }
            (_, name) if is_integer(name) => "0".into(),
            (_, "f32" | "f64") => "0.0".into(),
            (_, "bool") => "false".into(),
            (_, "Option") => "None".into(),
            (_, "Ordering") => format!("{}::Equal", of.path()),
            (_, name)
                if name.ends_with("Result")
                    && self
                        .declaration(of)
                        .is_none_or(|d| d.node.kind() == "type_item") =>
            {
                format!("Ok({})", of.argument(0).map_or(Some(default()), inner)?)
            }
            _ => match self.declaration(of).filter(|_| spelt_out) {
                Some(alias) if alias.node.kind() == "type_item" => inner(alias.field("type")?)?,
                Some(choice) if choice.node.kind() == "enum_item" => {
                    format!("{}::{}", of.path(), choice.variants().first()?)
                }
                Some(record) => {
                    let fields = record.fields().into_iter();
                    let fields: Option<Vec<_>> = fields
                        .map(|(name, of, _)| Some(format!("{name}: {}", inner(of)?)))
                        .collect();
                    format!("{} {{ {} }}", of.path(), fields?.join(", "))
                }
                None => default(),
            },
        })
    }

    /// Statements that change `place`, and set `mutant_hit` if they did. `None` if none can.
    pub fn falsify(
        &self,
        of: Type<'_>,
        place: &str,
        how: Falsehood,
        depth: usize,
    ) -> Option<String> {
        let up = how as i8 > 0;
        let far = (how as i8).abs() > 1;
        let inner = |of, place: &str| self.falsify(of, place, how, depth + 1);
        let set = |value: String| {
            format!(
                "{{ let mutant_new = {value}; mutant_hit |= mutant_new != {place}; {place} = mutant_new; }}"
            )
        };
        let through =
            |head: &str, of| Some(format!("{head} {{ {} }}", inner(of, "(*mutant_item)")?));
        let each =
            |method: &str, of| through(&format!("for mutant_item in {place}.{method}()"), of);
        let shorten =
            |action: String| format!("if !{place}.is_empty() {{ mutant_hit = true; {action}; }}");
        let keep = if far {
            "0".to_owned()
        } else {
            format!("{place}.len() - 1")
        };
        let all = |changes: Vec<String>| (!changes.is_empty()).then(|| changes.join(" "));
        let method = if up {
            "saturating_add"
        } else {
            "saturating_sub"
        };
        Some(match (of.node.kind(), of.name()) {
            _ if depth > DEEPEST => return None,
            ("reference_type", _) if has_child(of.node, "mutable_specifier") => return None,
            ("reference_type", _) => match of.field("type")? {
                target if target.name() == "str" => set(format!("&*{}.leak()", text(place, how))),
                slice if slice.node.kind() != "array_type" || slice.field("length").is_some() => {
                    return None;
                }
                _ if !up => shorten(format!("{place} = &{place}[..{keep}]")),
                slice => {
                    let item = slice
                        .field("element")
                        .filter(|e| e.node.kind() == "primitive_type" || e.name() == "String")?;
                    let change = through("for mutant_item in mutant_copy.iter_mut()", item)?;
                    format!(
                        "{{ let mutant_copy = {place}.to_vec().leak(); {change} {place} = mutant_copy; }}"
                    )
                }
            },
            ("array_type", _) => each("iter_mut", of.field("element")?)?,
            ("tuple_type", _) => {
                let items = parts(of.node).into_iter().enumerate();
                all(items
                    .filter_map(|(at, n)| inner(of.at(n), &format!("{place}.{at}")))
                    .collect())?
            }
            (_, name) if is_integer(name) && far => set(format!(
                "{place}.{method}({name}::try_from(1000003).unwrap_or({name}::MAX))"
            )),
            (_, name) if is_integer(name) => set(format!(
                "{place}.{method}((({place} / 10).abs_diff(0) as {name}).max(1))"
            )),
            (_, "f32" | "f64") => {
                let size = if far {
                    "1000003.0".to_owned()
                } else {
                    format!("({place}.abs() / 10.0 + 0.02)")
                };
                set(format!("{place} {} {size}", if up { '+' } else { '-' }))
            }
            (_, "bool") => set(up.to_string()),
            (_, "char") => set(format!(
                "char::from_u32({place} as u32 ^ {}).unwrap_or('x')",
                if up { 1 } else { 2 }
            )),
            (_, "String") => set(text(place, how)),
            (_, "Cow") if of.argument(0)?.name() == "str" => set(format!(
                "mutant_std::borrow::Cow::<str>::Owned({})",
                text(place, how)
            )),
            (_, "Duration") if !of.path().contains("chrono") => set(format!(
                "{place}.{method}({place} / {} + mutant_std::time::Duration::from_millis(1))",
                if far { 1 } else { 10 }
            )),
            (_, "Ordering") => set(format!(
                "{}::{}",
                of.path(),
                if up { "Greater" } else { "Less" }
            )),
            (_, "Option") => through(
                &format!("if let Some(mutant_item) = &mut {place}"),
                of.argument(0)?,
            )?,
            (_, name) if name.ends_with("Result") && of.argument(0).is_some() => through(
                &format!("if let Ok(mutant_item) = &mut {place}"),
                of.argument(0)?,
            )?,
            (_, "Box") => inner(of.argument(0)?, &format!("(*{place})"))?,
            (_, "Vec" | "VecDeque") if up => each("iter_mut", of.argument(0)?)?,
            (_, "Vec" | "VecDeque") => shorten(format!(
                "let mutant_keep = {keep}; {place}.truncate(mutant_keep)"
            )),
            (_, "HashSet" | "BTreeSet") if !up => shorten(format!(
                "let mutant_keep = {keep}; {place} = mutant_std::mem::take(&mut {place}).into_iter().take(mutant_keep).collect()"
            )),
            (_, "HashMap" | "BTreeMap" | "IndexMap") => each("values_mut", of.argument(1)?)?,
            _ => {
                let declared = self.declaration(of)?;
                let is_here = |of: Type<'_>| of.source.path == self.unit.source.path;
                match declared.node.kind() {
                    "type_item" => inner(declared.field("type")?, place)?,
                    "struct_item" => {
                        let seen = declared
                            .fields()
                            .into_iter()
                            .filter(|(.., public)| *public || is_here(declared));
                        all(seen
                            .filter_map(|(name, of, _)| inner(of, &format!("{place}.{name}")))
                            .collect())?
                    }
                    // Named in another file, the enum may not be in scope here.
                    _ if is_here(of) && !far => {
                        let path = of.path();
                        let mut variants = declared.variants();
                        if !up {
                            variants.reverse();
                        }
                        let next = variants
                            .iter()
                            .zip(variants.iter().cycle().skip(1))
                            .filter(|(a, b)| a != b);
                        let arms = next.map(|(a, b)| {
                            format!(
                                "{path}::{a} => {{ mutant_hit = true; {place} = {path}::{b}; }}"
                            )
                        });
                        format!("match {place} {{ {} _ => {{}} }}", all(arms.collect())?)
                    }
                    _ => return None,
                }
            }
        })
    }
}

/// An expression for the falsified `String`.
fn text(place: &str, how: Falsehood) -> String {
    let string = "mutant_std::string::String";
    match how {
        Falsehood::FarHigh => format!("{string}::from(\"wrong 1000003\")"),
        Falsehood::FarLow => format!("{string}::new()"),
        Falsehood::High | Falsehood::Reversed => format!(
            "{place}.chars().map(|c| match c {{ 'z' => 'a', 'Z' => 'A', '9' => '0', \
             c if c.is_ascii_alphanumeric() => (c as u8 + 1) as char, c if c.is_alphanumeric() => 'x', c => c }})\
             .collect::<{string}>()"
        ),
        Falsehood::Low => format!(
            "{place}.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_').flat_map(|word| {{ \
             let digits = word.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '_'); \
             let last = if digits.bytes().all(|b| b.is_ascii_digit()) {{ digits.len() }} else {{ 0 }}; \
             word.char_indices().map(move |(at, c)| if at + 1 != last {{ c }} else if c == '0' {{ '1' }} else {{ (c as u8 - 1) as char }}) \
             }}).collect::<{string}>()"
        ),
    }
}
