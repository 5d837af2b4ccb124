; What the grammar's tags query leaves out.
(class_definition
  superclasses: (argument_list
    [(identifier) @name
     (attribute attribute: (identifier) @name)
     (subscript value: (identifier) @name)])) @reference.implementation
(identifier) @name @reference.name

[(import_statement) (import_from_statement)] @import
