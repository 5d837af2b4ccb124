; TypeScript has nodes of its own for this.
(class_heritage [(identifier) @name (member_expression property: (property_identifier) @name)]) @reference.implementation
