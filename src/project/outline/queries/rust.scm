; What the grammar's tags query leaves out.
(const_item name: (identifier) @name) @definition.constant
(static_item name: (identifier) @name) @definition.constant
(function_signature_item name: (identifier) @name) @definition.method
(impl_item type: (_) @name) @definition.implementation

(impl_item trait: (generic_type type: (type_identifier) @name)) @reference.implementation
(impl_item trait: (scoped_type_identifier name: (type_identifier) @name)) @reference.implementation
(call_expression function: (scoped_identifier name: (identifier) @name)) @reference.call
[(identifier) (type_identifier) (field_identifier)] @name @reference.name

(use_declaration) @import
