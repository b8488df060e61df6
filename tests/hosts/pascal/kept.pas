// What the game of the reloading test leaves with its engine.
unit kept;

{$MODE DELPHI}

interface

uses
  kakan, kakan_typed;

type
  TCreature = class
    Name: string;
    function Build: Integer; virtual; abstract;
    procedure Misbehave; virtual; abstract;
  end;

  TOrder = (Play, Fail, Provoke, Clear);

  PKept = ^TKept;
  TKept = record
    Api: PKakanApi;
    Context: TKContext;
    Recorder: TKRecorder;
    Stripe: TKMesh;
    Order: TOrder;
    // Text that lies in a build, that its initialization made, and that every build adds to.
    Literal, Early, Diary: string;
    Numbers: array of Integer;
    // The first is never renewed, the second always, and the third is freed and made again by each build.
    Elder, Renewed, Newborn: TCreature;
    // Not a string, so that an engine with no share in the heap can read it.
    Report: ShortString;
  end;

  TStep = function(Kept: PKept): TKStatus; cdecl;

implementation

end.
