// Package syntax parses Jinja templates and expressions into trees.
package syntax

// Template is a parsed template. It never changes, so goroutines may share it.
type Template struct {
	Body []Statement
	// Calls lists every *Apply and *Call, so that their names can be checked
	// without walking the tree.
	Calls []Expr
	// Files lists what the include, import and extends tags name.
	Files []Expr
	// Bound lists the names that the template itself assigns or defines.
	Bound []string
	// TrailingNewlines counts the newlines that end the text.
	TrailingNewlines int
	// Options are those given, as a "#jinja2:" header leaves them.
	Options Options
	Blocks  map[string]*Block
	Extends bool
}

// Error is a mistake at a byte offset of the text.
type Error struct {
	Offset        int
	Message, Hint string
}

func (e *Error) Error() string { return e.Message }

// At is a byte offset in the text.
type At int

// Offset returns the place that an error should point at.
func (a At) Offset() int { return int(a) }

// Expr is an expression.
type Expr interface{ Offset() int }

// Statement is a tag, an output or a run of text.
type Statement interface{ Offset() int }

// The expressions.
type (
	// Literal is a scalar constant.
	Literal struct {
		At
		Value any
	}
	// Name is a variable.
	Name struct {
		At
		Name string
	}
	// List is [a, b] or (a, b).
	List struct {
		At
		Items []Expr
		Tuple bool
	}
	// Dict is {k: v}.
	Dict struct {
		At
		Keys, Values []Expr
	}
	// Attribute is of.name.
	Attribute struct {
		At
		Of   Expr
		Name string
		// Key is Name as a value, made once.
		Key any
	}
	// Index is of[key].
	Index struct {
		At
		Of, Key Expr
	}
	// Slice is of[start:stop:step]; a bound that is left out is nil.
	Slice struct {
		At
		Of, Start, Stop, Step Expr
	}
	// Unary is not, - or + before an operand.
	Unary struct {
		At
		Operator string
		Operand  Expr
	}
	// Binary is arithmetic, ~, and or or.
	Binary struct {
		At
		Operator    string
		Left, Right Expr
	}
	// Compare is a chain such as a < b <= c, with one operand more than operators.
	Compare struct {
		At
		Operators []string
		Operands  []Expr
	}
	// Conditional is then if test else otherwise; Else may be nil.
	Conditional struct {
		At
		Test, Then, Else Expr
	}
	// Call is callee(arguments).
	Call struct {
		At
		Callee Expr
		Arguments
	}
	// Apply is input | filter(arguments) or input is test(arguments).
	Apply struct {
		At
		Input Expr
		Name  string
		Test  bool
		Arguments
	}
	// Capture is the output of the body of a set or filter block.
	Capture struct {
		At
		Body []Statement
	}
)

// Arguments are what stands between a call's parentheses.
type Arguments struct {
	Positional []Expr
	Keywords   []Keyword
	// Spread and SpreadKeywords are *args and **kwargs, or nil.
	Spread, SpreadKeywords Expr
}

// Keyword is name=value in a call, or a macro's parameter with its default or nil.
type Keyword struct {
	At
	Name  string
	Value Expr
}

// The statements. A target is a *Name, a *List of targets or, in a set, an
// *Attribute of a namespace.
type (
	// Text is output as it stands.
	Text struct {
		At
		// Value is a string.
		Value any
	}
	// Output is {{ value }}, or a filter block.
	Output struct {
		At
		Value Expr
	}
	// If holds an elif as an If within Else.
	If struct {
		At
		Test       Expr
		Then, Else []Statement
	}
	// For is a loop; Filter may be nil.
	For struct {
		At
		Target, Items, Filter Expr
		Body, Else            []Statement
		Recursive             bool
		// HasState says that loop is defined. An included file sees it only if the body names it too.
		HasState bool
	}
	// Set assigns a value or a captured block.
	Set struct {
		At
		Target, Value Expr
	}
	// With runs its body with more variables.
	With struct {
		At
		Assignments []*Set
		Body        []Statement
	}
	// Macro defines a function. As an expression it is the body of a call block.
	Macro struct {
		At
		Name       string
		Parameters []Keyword
		Body       []Statement
		// These say which of the special arguments the body uses.
		Varargs, Kwargs, Caller bool
	}
	// Include outputs another file.
	Include struct {
		At
		Name                          Expr
		IgnoreMissing, WithoutContext bool
	}
	// Import binds another file to the name As, or some of its Members.
	Import struct {
		At
		Name        Expr
		As          string
		Members     []Member
		WithContext bool
	}
	// Extends names the file whose blocks this one overrides.
	Extends struct {
		At
		Name Expr
	}
	// Block is a part that an extending file may override.
	Block struct {
		At
		Name             string
		Body             []Statement
		Scoped, Required bool
	}
)

// Member is one name of a from tag.
type Member struct {
	At
	Name, As string
}

func newAttribute(at At, of Expr, name string) *Attribute { return &Attribute{at, of, name, name} }
