# Answers requests for pages, and forgets to drop their bodies from a table.
use strict;
use warnings;
use JSON::PP;

my %in_flight;

sub render {
    my ($query) = @_;
    my $items = join '', map {"<li>$_</li>"} sort { lc $a cmp lc $b } @{ $query->{items} };
    return "<h1>$query->{title}</h1><ul>$items</ul>";
}

sub handle {
    my ( $number, $request ) = @_;
    my $page = render( decode_json($request) );
    $in_flight{$number} = pack 'A20000', $page;    # LEAK
    return scalar( () = $page =~ /<li>/g );
}

sub serve {
    my ($count) = @_;
    my $served = 0;
    for my $number ( 1 .. $count ) {
        my $request = encode_json( { title => "page $number", items => [ map {"I$_"} 1 .. 20 ] } );
        $served += handle( $number, $request );    # CALL
    }
    return $served;
}

print serve(500), "\n";    # MAIN
