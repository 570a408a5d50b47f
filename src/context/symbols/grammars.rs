//! Extracts definitions from tree-sitter's syntax trees. The grammars' node names do not clash, so
//! one table serves every language.

use tree_sitter::{Language, Node, Parser};

use super::{Kind, Symbol};

/// The definition that encloses a node.
#[derive(Clone, Copy, Default)]
struct Scope<'a> {
    name: Option<&'a str>,
    has_methods: bool,
    is_local: bool,
}

/// The file's definitions, in source order. A file with syntax errors gives those that still parse.
pub fn of(path: &str, text: &str) -> Vec<Symbol> {
    let mut parser = Parser::new();
    let is_known = language(path).is_some_and(|language| parser.set_language(&language).is_ok());
    if !is_known {
        return Vec::new();
    }
    let Some(tree) = parser.parse(text, None) else { return Vec::new() };
    let (mut symbols, mut cursor) = (Vec::new(), tree.walk());
    // Use an explicit stack, as a deeply nested file would overflow the call stack.
    let mut waiting = vec![(tree.root_node(), Scope::default())];
    while let Some((node, outer)) = waiting.pop() {
        let spelled = |node: Node| text.get(node.byte_range());
        let mut inner = outer;
        if let Some(kind) = kind_of(node, outer) {
            let field = ["name", "left", "property"].into_iter().find(|one| has(node, one));
            let names = node.children_by_field_name(field.unwrap_or("name"), &mut cursor);
            let receiver = node.child_by_field_name("receiver").and_then(type_name);
            for name in names.flat_map(identifiers).filter_map(spelled) {
                let end = node.end_position();
                symbols.push(Symbol {
                    line: node.start_position().row + 1,
                    end_line: end.row + usize::from(end.column > 0),
                    name: name.to_owned(),
                    kind,
                    parent: receiver.and_then(spelled).or(outer.name).map(str::to_owned),
                    is_local: outer.is_local,
                });
                inner.name = Some(name);
            }
            inner.has_methods = matches!(kind, Kind::Class | Kind::Trait | Kind::Interface);
            inner.is_local |= matches!(kind, Kind::Function | Kind::Method);
        } else if node.kind() == "impl_item" {
            inner.name = node.child_by_field_name("type").and_then(type_name).and_then(spelled);
            inner.has_methods = true;
        }
        inner.is_local |= is_function(node);
        let first = waiting.len();
        waiting.extend(node.named_children(&mut cursor).map(|child| (child, inner)));
        waiting[first..].reverse();
    }
    symbols
}

pub fn language(path: &str) -> Option<Language> {
    Some(Language::from(match path.rsplit_once('.')?.1 {
        "rs" => tree_sitter_rust::LANGUAGE,
        "py" | "pyi" => tree_sitter_python::LANGUAGE,
        "ts" | "mts" | "cts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        "tsx" => tree_sitter_typescript::LANGUAGE_TSX,
        "js" | "mjs" | "cjs" | "jsx" => tree_sitter_javascript::LANGUAGE,
        "go" => tree_sitter_go::LANGUAGE,
        _ => return None,
    }))
}

fn kind_of(node: Node, scope: Scope) -> Option<Kind> {
    let holds_function = || node.child_by_field_name("value").is_some_and(is_function);
    Some(match node.kind() {
        "function_item" | "function_signature_item" | "function_definition"
            if scope.has_methods =>
        {
            Kind::Method
        }
        "function_item" | "function_signature_item" | "function_definition" => Kind::Function,
        "function_declaration" | "generator_function_declaration" | "function_signature" => {
            Kind::Function
        }
        "method_definition" | "method_declaration" | "method_elem" => Kind::Method,
        "method_signature" | "abstract_method_signature" => Kind::Method,
        "field_definition" | "public_field_definition" if holds_function() => Kind::Method,
        "class_definition" | "class_declaration" | "abstract_class_declaration" => Kind::Class,
        "struct_item" | "union_item" => Kind::Struct,
        "enum_item" | "enum_declaration" => Kind::Enum,
        "trait_item" => Kind::Trait,
        "interface_declaration" => Kind::Interface,
        "type_item" | "type_alias_declaration" | "type_alias" => Kind::Type,
        "associated_type" | "type_alias_statement" => Kind::Type,
        "type_spec" => match node.child_by_field_name("type")?.kind() {
            "struct_type" => Kind::Struct,
            "interface_type" => Kind::Interface,
            _ => Kind::Type,
        },
        "mod_item" | "internal_module" => Kind::Module,
        "macro_definition" => Kind::Macro,
        "variable_declarator" if holds_function() => Kind::Function,
        _ if scope.is_local => return None,
        "assignment_expression" if is_function(node.child_by_field_name("right")?) => {
            Kind::Function
        }
        "const_item" | "const_spec" => Kind::Constant,
        "variable_declarator" if node.parent()?.child(0)?.kind() == "const" => Kind::Constant,
        "static_item" | "var_spec" | "variable_declarator" => Kind::Variable,
        "assignment" if !scope.has_methods => Kind::Variable,
        _ => return None,
    })
}

/// The names that a definition binds: `a`, both of `a, b` and of `{ a, b }`, or the last of `exports.a`.
fn identifiers(name: Node) -> Vec<Node> {
    let mut names: Vec<Node> = match name.kind() {
        "pattern_list" | "tuple_pattern" | "object_pattern" | "array_pattern" | "type" => {
            name.named_children(&mut name.walk()).collect()
        }
        "member_expression" => name.child_by_field_name("property").into_iter().collect(),
        _ => vec![name],
    };
    names.retain(|name| name.kind().trim_end_matches("_pattern").ends_with("identifier"));
    names
}

fn has(node: Node, field: &str) -> bool {
    node.child_by_field_name(field).is_some()
}

fn is_function(node: Node) -> bool {
    matches!(
        node.kind(),
        "arrow_function" | "function_expression" | "generator_function" | "func_literal"
    )
}

/// The `Desk` of `&mut a::Desk<T>`, or of the receiver `(d *Desk)`.
fn type_name(node: Node) -> Option<Node> {
    let steps = std::iter::successors(Some(node), |node| {
        let field = node.child_by_field_name("type").or_else(|| node.child_by_field_name("name"));
        field.or_else(|| node.named_child(0))
    });
    steps.last()
}
