"""A Griffe extension that writes out internal type aliases and constants, which a reader cannot look up."""

import dataclasses

import griffe


def definition(name, collection):
    try:
        found = collection[name.canonical_path]
        if not (found.is_attribute and found.parent.is_module):
            return None
    except (KeyError, griffe.AliasResolutionError):
        return None
    is_literal = isinstance(found.value, str)
    # A public alias has a docstring and an entry of its own. A call makes a type variable or an object.
    return (
        found.value
        if is_literal or not (found.docstring or isinstance(found.value, griffe.ExprCall))
        else None
    )


def written_out(expression, collection):
    match expression:
        case griffe.ExprName():
            value = definition(expression, collection)
            return written_out(value, collection) if value else expression
        case list():
            return [written_out(each, collection) for each in expression]
        case griffe.ExprSubscript() | griffe.ExprBinOp() | griffe.ExprTuple() | griffe.ExprList():
            parts = {field.name: getattr(expression, field.name) for field in dataclasses.fields(expression)}
            return type(expression)(**{name: written_out(part, collection) for name, part in parts.items()})
    return expression


class Aliases(griffe.Extension):
    def on_attribute(self, *, attr, loader, **_):
        if attr.parent.is_class:
            attr.annotation, attr.value = written_out(
                [attr.annotation, attr.value], loader.modules_collection
            )
        elif isinstance(attr.value, griffe.ExprCall) and attr.docstring:
            attr.value = None  # How a constant is computed is internal.

    def on_function(self, *, func, loader, **_):
        func.returns = written_out(func.returns, loader.modules_collection)
        for each in func.parameters:
            each.annotation, each.default = written_out(
                [each.annotation, each.default], loader.modules_collection
            )
