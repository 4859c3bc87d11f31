"""A Griffe extension that shows each class as its users call it."""

import griffe

# A `Web` makes these, from parts that are not public.
NEVER_CALLED = {"Access", "ModelClient", "Toolbox", "Tools"}


def keywords(call):
    arguments = getattr(call, "arguments", ())
    return {each.name: each.value for each in arguments if isinstance(each, griffe.ExprKeyword)}


def is_field(member):
    return member.is_attribute and "instance-attribute" in member.labels and member.annotation


class Constructors(griffe.Extension):
    def on_class_members(self, *, cls, **_):
        if written := cls.members.get("__init__"):
            self.describe_attributes(cls, written)
            if cls.name in NEVER_CALLED:
                cls.del_member("__init__")
        for field in filter(is_field, cls.members.values()):
            if getattr(field.value, "canonical_path", None) == "pydantic.Field":
                field.value = keywords(field.value).get("default")
        for decorator in cls.decorators:
            if decorator.callable_path in {"attrs.define", "attrs.frozen"}:
                self.describe_fields(cls, keywords(decorator.value).get("kw_only") == "True")

    def describe_attributes(self, cls, constructor):
        """Give an attribute its parameter's type, in place of the expression that sets it."""
        for member in cls.members.values():
            if member.is_attribute and member.labels == {"instance-attribute"}:
                if str(member.value) == member.name and member.name in constructor.parameters:
                    member.annotation = member.annotation or constructor.parameters[member.name].annotation
                member.value = None

    def describe_fields(self, cls, keyword_only):
        """Give an attrs field its default, in place of the call that declares it."""
        parameters = cls.extra["attrs"]["parameters"] = {}
        for field in filter(is_field, cls.members.values()):
            declared = {}
            if isinstance(field.value, griffe.ExprCall) and field.value.canonical_path == "attrs.field":
                declared = keywords(field.value)
                factory = declared.get("factory")
                field.value = griffe.ExprCall(factory, []) if factory else declared.get("default")
            field.labels.clear()
            if declared.get("init") != "False":
                name = field.name.lstrip("_")
                by_keyword = keyword_only or declared.get("kw_only") == "True"
                kind = griffe.ParameterKind["keyword_only" if by_keyword else "positional_or_keyword"]
                parameters[name] = griffe.Parameter(name, kind=kind, default=field.value and "...")

    def on_class(self, *, cls, **_):
        """Add the constructor that attrs writes. It runs once the bases are known."""
        if "attrs" in cls.extra and "__init__" not in cls.members:
            parameters = {}
            for owner in (*reversed(cls.mro()), cls):
                parameters |= owner.extra.get("attrs", {}).get("parameters", {})
            ordered = sorted(parameters.values(), key=lambda p: p.kind is griffe.ParameterKind.keyword_only)
            signature = griffe.Parameters(griffe.Parameter("self"), *ordered)
            cls.set_member("__init__", griffe.Function("__init__", parameters=signature))
