// TKakanControl on a form, judged by the pixels on screen. Its arguments are the backend, the screen's pixels
// for each of the form's, and the seconds after which it gives up.
program control;

{$MODE OBJFPC}{$H+}

uses
  {$IFDEF UNIX}cthreads, x, xlib, xutil,{$ELSE}Windows,{$ENDIF} Interfaces, SysUtils, Types, Forms, Controls, ExtCtrls, Graphics,
  kakan_typed, kakan_math, kakan_control;

type
  TTestForm = class(TForm)
  public
    First, Second: TKakanControl;
    Panel: TPanel;
    // The first control makes it, and both draw it: their right halves.
    Half: TKMesh;
    Starts, Stops: Integer;
    procedure Start(Sender: TKakanControl);
    procedure Stop(Sender: TKakanControl);
    procedure Draw(Sender: TKakanControl; Recorder: TKRecorder);
  end;

var
  Form: TTestForm;

procedure Check(IsRight: Boolean; const What: string);
begin
  if IsRight then Exit;
  WriteLn(ErrOutput, 'failed: ', What);
  Halt(1);
end;

procedure TTestForm.Start(Sender: TKakanControl);
begin
  Inc(Starts);
  Half := Sender.Context.CreateMesh([KVec3(0, -9, 0), KVec3(9, 0, 0), KVec3(0, 9, 0)]);
end;

procedure TTestForm.Stop(Sender: TKakanControl);
begin
  Inc(Stops);
  Half.Destroy;
end;

procedure TTestForm.Draw(Sender: TKakanControl; Recorder: TKRecorder);
begin
  Recorder.Draw(Half, TKMat4.Identity, KColor(0, 1, Sender.Tag));
end;

var
  // The screen's pixels for each of the form's.
  Scale: Integer;

{$IFDEF UNIX}
var
  Connection: PDisplay;

function ScreenPixel(X, Y: Integer): TColor;
var
  Image: PXImage;
  Pixel: Cardinal;
begin
  if Connection = nil then Connection := XOpenDisplay(nil);
  Image := XGetImage(Connection, DefaultRootWindow(Connection), X, Y, 1, 1, $FFFFFF, ZPixmap);
  Pixel := XGetPixel(Image, 0, 0);
  XDestroyImage(Image);
  Result := RGBToColor(Pixel shr 16 and 255, Pixel shr 8 and 255, Pixel and 255);
end;
{$ELSE}
function ScreenPixel(X, Y: Integer): TColor;
var
  Device: HDC;
begin
  Device := GetDC(0);
  Result := GetPixel(Device, X, Y);
  ReleaseDC(0, Device);
end;
{$ENDIF}

// Looks near both top corners, and on both sides of the middle at the bottom.
function Shows(Control: TControl; West, East: TColor): Boolean;

  function At(X, Y: Integer): TColor;
  begin
    {$IFDEF WINDOWS}
    // Wine 8 shows nothing that GL or Vulkan draws in a child window, so there the surface is asked.
    if Control is TKakanControl then
      with TKakanControl(Control) do
      begin
        if (Surface.Id = 0) or (PixelWidth <> Width) or (PixelHeight <> Height) then Exit(clNone);
        Exit(PCardinal(Surface.Read)[Y * Width + X] and $FFFFFF);
      end;
    {$ENDIF}
    with Control.ClientToScreen(Point(X, Y)) do Result := ScreenPixel(X * Scale, Y * Scale);
  end;

begin
  with Control do
    Result := (At(2, 2) = West) and (At(Width - 3, 2) = East) and (At(Width div 2 - 2, Height - 3) = West) and
      (At(Width div 2 + 2, Height - 3) = East);
end;

function Colours: string;
var
  X: Integer;
begin
  Result := '';
  for X := 0 to 11 do Result := Result + ColorToString(ScreenPixel((35 + 25 * X) * Scale, 60 * Scale)) + ' ';
end;

var
  Deadline: QWord;

procedure Pause(const What: string);
begin
  Check(GetTickCount64 < Deadline, Format('%s, where a row of the form is %s', [What, Colours]));
  Sleep(20);
  Application.ProcessMessages;
end;

procedure Expect(const What: string);
begin
  repeat
    Pause(What);
until Shows(Form.First, clRed, clLime) and Shows(Form.Second, clBlue, clAqua) and
    Shows(Form.Panel, clYellow, clYellow);
end;

function AddControl(Left: Integer; Color: TColor): TKakanControl;
begin
  Result := TKakanControl.Create(Form);
  Result.Backend := TKBackend(StrToInt(ParamStr(1)));
  Result.SetBounds(Left, 10, 80, 60);
  Result.Color := Color;
  Result.OnDraw := @Form.Draw;
  Result.Parent := Form;
end;

var
  Cover: TForm;
begin
  Scale := StrToInt(ParamStr(2));
  Deadline := GetTickCount64 + 1000 * StrToInt(ParamStr(3));
  Application.Flags := Application.Flags + [AppNoExceptionMessages];
  Application.CaptureExceptions := False;
  Application.Initialize;
  Form := TTestForm.CreateNew(nil);
  Form.BorderStyle := bsNone;
  Form.SetBounds(20, 20, 340, 200);
  Form.First := AddControl(10, clRed);
  Form.First.OnStart := @Form.Start;
  Form.First.OnStop := @Form.Stop;
  Form.Second := AddControl(200, clBlue);
  Form.Second.Tag := 1;
  Form.Second.SharesWith := Form.First;
  Form.Panel := TPanel.Create(Form);
  Form.Panel.BevelOuter := bvNone;
  Form.Panel.Color := clYellow;
  Form.Panel.SetBounds(130, 10, 60, 60);
  Form.Panel.Parent := Form;
  Form.Show;
  Expect('the first picture');
  Check(Form.First.Context.Id = Form.Second.Context.Id, 'one context');

  Form.First.SetBounds(5, 30, 120, 150);
  Expect('a resize');
  Check(Form.First.PixelWidth = 120 * Scale, Format('it has %d pixels across', [Form.First.PixelWidth]));
  RecreateWnd(Form.First);
  Expect('a new handle');
  Form.Hide;
  RecreateWnd(Form);
  Form.Show;
  Expect('a new form');

  Cover := TForm.CreateNew(nil);
  Cover.SetBounds(0, 0, 380, 260);
  Cover.Show;
  repeat
    Pause('the cover');
  until not Shows(Form.Panel, clYellow, clYellow);
  Cover.Free;
  Expect('after another window has covered it');

  Check((Form.Starts = 1) and (Form.Stops = 0), 'one start');
  Form.Second.OnDraw := nil;
  FreeAndNil(Form.First);
  Check(Form.Stops = 1, 'one stop');
  Form.Second.Invalidate;
  repeat
    Pause('the control that is left');
  until Shows(Form.Second, clBlue, clBlue);
  Form.Free;
end.
