// The game itself, which knows nothing of graphics. The hero walks from tile to tile. The last gem
// opens the gate, and the crown behind it starts the next round.
unit rules;

{$MODE OBJFPC}{$H+}

interface

uses
  Types;

const
  Columns = 28;
  Rows = 16;
  GemCount = 9;
  // North, east, south and west.
  Ways: array[0..3] of TPoint = ((X: 0; Y: -1), (X: 1; Y: 0), (X: 0; Y: 1), (X: -1; Y: 0));

var
  Level: array[0..Rows - 1, 0..Columns - 1] of Char;
  // The hero is on its way from Left to Goal, and Progress goes from 0 to 1.
  Left, Goal: TPoint;
  Progress: Double;
  Way, Gems, Crowns: Integer;
  // Until the player steers, the game plays itself.
  IsPlayed: Boolean;

procedure Steer(NewWay: Integer);
procedure Advance(Seconds: Double);

implementation

const
  StepsASecond = 4;
  // ~ sea, # wall, T tower, h hedge, o pool, m marble, G gate, * gem, $ crown.
  Start: array[0..Rows - 1, 0..Columns - 1] of Char = (
    '~~~~......~~~~~~........~~~~',
    '~~..*........~.....hhh...*~~',
    '~...hhhh..........hhohh....~',
    '~...h....T#####T..hoooh....~',
    '....h.*..#.....#..hhohh.....',
    '....h....#..$..#...hhh...#..',
    '.........#.....#.........#*.',
    '..##.##..#.m.m.#...*...###..',
    '..#...#..T##G##T............',
    '..#.*.#...............hh...~',
    '~.#####...m...m...###..h...~',
    '~.................#*...h..~~',
    '~~...*....m...m...#....h..~~',
    '~~~...hh..........###.....~~',
    '~~~~..hhh......*.........~~~',
    '~~~~~~......~~........~~~~~~');
  Home: TPoint = (X: 12; Y: 11);
  Gate: TPoint = (X: 12; Y: 8);

var
  Steps: Int64;
  Wanted: Integer;

procedure NewRound;
begin
  Level := Start;
  Goal := Home;
  Gems := 0;
end;

function IsOpen(const At: TPoint): Boolean;
begin
  Result := Rect(0, 0, Columns, Rows).Contains(At) and (Level[At.Y, At.X] in ['.', '*', '$']);
end;

// The first step toward the nearest treasure, by a breadth-first search.
function BestWay: Integer;
var
  Queue: array of TPoint;
  FirstWay: array[0..Rows - 1, 0..Columns - 1] of ShortInt;
  At, Next: TPoint;
  Turn: Integer;
begin
  FillChar(FirstWay, SizeOf(FirstWay), $FF);
  Queue := [Goal];
  repeat
    At := Queue[0];
    Delete(Queue, 0, 1);
    for Turn := 0 to High(Ways) do
    begin
      Next := At + Ways[Turn];
      if not IsOpen(Next) or (FirstWay[Next.Y, Next.X] >= 0) then Continue;
      if At = Goal then
        FirstWay[Next.Y, Next.X] := Turn
      else
        FirstWay[Next.Y, Next.X] := FirstWay[At.Y, At.X];
      Insert(Next, Queue, Length(Queue));
    end;
  until Level[At.Y, At.X] <> '.';
  Result := FirstWay[At.Y, At.X];
end;

procedure Step;
var
  Found: Char;
begin
  Found := Level[Goal.Y, Goal.X];
  Level[Goal.Y, Goal.X] := '.';
  Inc(Gems, Ord(Found = '*'));
  Inc(Crowns, Ord(Found = '$'));
  if Gems = GemCount then Level[Gate.Y, Gate.X] := '.';
  if Found = '$' then NewRound;
  if not IsPlayed then Wanted := BestWay;
  Left := Goal;
  // A turn that a wall forbids waits for the next opening.
  if IsOpen(Goal + Ways[Wanted]) then Way := Wanted;
  if IsOpen(Goal + Ways[Way]) then Goal := Goal + Ways[Way];
  Inc(Steps);
end;

procedure Steer(NewWay: Integer);
begin
  IsPlayed := True;
  Wanted := NewWay;
end;

procedure Advance(Seconds: Double);
begin
  while Steps <= Seconds * StepsASecond do Step;
  Progress := Frac(Seconds * StepsASecond);
end;

initialization
  NewRound;
end.
